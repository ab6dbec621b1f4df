{-# OPTIONS_GHC -fno-full-laziness #-}

-- | Records and containers whose contents can be read off this file, for the tests of SQL.
module Main (main, Ledger (..), Item (..), Grade (..), Owner (..), Position (..)) where

import Control.Concurrent
import Control.Exception (evaluate)
import Control.Monad
import qualified Data.ByteString.Char8 as Bytes
import Data.IORef
import qualified Data.IntMap as IntMap
import qualified Data.Map as Map
import qualified Data.Text as Text
import qualified Data.Vector as Vector
import qualified Data.Vector.Unboxed as Unboxed
import Data.Word (Word64)
import Foreign (newStablePtr)
import GHC.Conc (ThreadStatus (..), threadStatus)
import System.IO
import System.Mem (performMajorGC)
import System.Mem.Weak (mkWeak)

data Grade = Regular | Premium

data Owner = Owner {ownerName :: !String, ownerAge :: !Int}

data Position = Position {aisle :: !Int, shelf :: !Int}

data Item = Item
  { sku :: !Text.Text,
    quantity :: !Int,
    price :: !Double,
    weight :: !Float,
    initial :: !Char,
    grade :: !Grade,
    owner :: !Owner,
    position :: {-# UNPACK #-} !Position,
    note :: !String,
    tags :: ![Int],
    estimate :: Int
  }

data Ledger = Ledger
  { items :: !(Map.Map Int Item),
    lazyTotals :: !(Map.Map String Int),
    names :: !(IntMap.IntMap Text.Text),
    samples :: {-# UNPACK #-} !(Vector.Vector Item),
    readings :: !(Unboxed.Vector Double),
    counter :: !(IORef Int),
    binary :: !Bytes.ByteString,
    huge :: !Integer,
    hash :: !Word64,
    partial :: [Int],
    ring :: [Int]
  }

-- | The result is a thunk until it is forced.
delay :: Int -> Int
delay number = length (show number) * number
{-# NOINLINE delay #-}

forceList :: [a] -> [a]
forceList values = foldr seq values values
{-# NOINLINE forceList #-}

newItem :: [Owner] -> Int -> Item
newItem owners number =
  Item
    { sku = Text.pack ("sku-" ++ show number),
      quantity = number,
      price = fromIntegral number / 4,
      weight = fromIntegral number / 10,
      initial = toEnum (0x3b0 + number),
      grade = if number `mod` 5 == 0 then Premium else Regular,
      owner = owners !! (number `mod` 2),
      position = Position number (negate number),
      note = forceList (replicate (number - 1) 'n'),
      tags = forceList [1 .. number - 1],
      estimate = delay number
    }
{-# NOINLINE newItem #-}

newLedger :: Int -> IO Ledger
newLedger itemCount = do
  owners <- forM (zip ["Ada", "=Bob, \"jr\"\ESC"] [itemCount ..]) $ \(name, age) ->
    evaluate (Owner (forceList name) age)
  itemList <- mapM (evaluate . newItem owners) [1 .. itemCount]
  mapM_ (evaluate . estimate) (take 3 itemList)
  let sizes = [0 .. itemCount `div` 10]
      totals = Map.fromList [(forceList (replicate size 'k'), delay size) | size <- sizes]
      numbers = map delay [1 .. itemCount]
      cell = itemCount : cell
  mapM_ (evaluate . (totals Map.!)) ["", "kk"]
  mapM_ evaluate (take 2 numbers)
  variable <- newIORef $! itemCount * 1000
  namedItems <- forM (take 2 itemList) $ \item -> (,) (negate (quantity item)) <$> evaluate (sku item)
  evaluate $
    Ledger
      (Map.fromList (zip [1 ..] itemList))
      totals
      (IntMap.fromList namedItems)
      (Vector.fromList (concat (replicate 2 (take 3 itemList))))
      (Unboxed.generate 3 (\index -> fromIntegral (index + itemCount) / 8))
      variable
      (Bytes.pack [toEnum (itemCount - 20), '\255'])
      (2 ^ (itemCount * 5))
      (maxBound - fromIntegral itemCount)
      numbers
      cell
{-# NOINLINE newLedger #-}

waitUntilBlocked :: ThreadId -> IO ()
waitUntilBlocked thread = do
  status <- threadStatus thread
  when (status == ThreadRunning) (yield >> waitUntilBlocked thread)

main :: IO ()
main = do
  ledger <- newLedger 20
  _ <- newStablePtr ledger
  _ <- newStablePtr =<< (newIORef $! items ledger)
  _ <- mkWeak ledger (Just (delay 7)) Nothing
  gate <- newEmptyMVar
  _ <- newStablePtr gate
  worker <- forkIO (takeMVar gate)
  waitUntilBlocked worker
  performMajorGC
  putStrLn "ready"
  hFlush stdout
  void isEOF
