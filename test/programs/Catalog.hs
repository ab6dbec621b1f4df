{-# LANGUAGE CPP #-}
{-# LANGUAGE MagicHash #-}
{-# OPTIONS_GHC -fno-full-laziness -fno-cse #-}
-- Before 9.6, GHC warns that it cannot unpack a sum.
{-# OPTIONS_GHC -w #-}

-- | Records whose field values can be read off this file, for the tests of `field:`, `retained`
-- and `dups` with known layouts. It prints a root for each list.
module Main (main) where

import Control.DeepSeq (force)
import Control.Exception (evaluate)
import Control.Monad
import qualified Data.ByteString.Char8 as Bytes
import Data.IORef
import Data.Int
import qualified Data.Text as Text
import qualified Data.Text.Lazy as LazyText
import Data.Word
import Foreign (castStablePtrToPtr, newStablePtr, ptrToWordPtr)
import GHC.Exts (Int (I#), Int#)
import System.IO
import System.Mem (performMajorGC)
#ifdef VERSION_vector
import qualified Data.Vector as Boxed
import qualified Data.Vector.Storable as Storable
import qualified Data.Vector.Unboxed as Unboxed
#endif

data Item = Item
  { serial :: !Int
  , raw :: Int#
  , quantity :: Int
  , offset :: !Int8
  , checksum :: !Word64
  , price :: !Double
  , weight :: !Float
  , grade :: !Char
  , initial :: Char
  , total :: Integer
  , title :: String
  , sku :: {-# UNPACK #-} !Text.Text
  , barcode :: {-# UNPACK #-} !Bytes.ByteString
  , notes :: LazyText.Text
  , state :: !State
  , discount :: {-# UNPACK #-} !(Maybe Word8)
  , owner :: {-# UNPACK #-} !(IORef Owner)
  , pending :: Int
  }

data State = Open | Closed

data Owner = Owner {age :: !Int}

data Padded = Padded !Word16 !Char !Float

data Choice = Choice {-# UNPACK #-} !(Maybe Word8) !Int8

data Label = Label {-# UNPACK #-} !Text.Text {-# UNPACK #-} !Bytes.ByteString

data Numbered = Numbered !Int {-# UNPACK #-} !Text.Text

-- | Retains 16 bytes, 24 for each cell and 16 for each Int.
data Holder = Holder [Int]

makeItem :: Int -> IO Item
makeItem i@(I# unboxed) = do
  reference <- newIORef $! Owner (i `div` 10)
  let quantity' = 1000 * i
      initial' = toEnum (fromEnum 'α' + i `mod` 2)
      total' = toInteger (i - 50) * 10 ^ (18 :: Int)
      title' = force ("title " ++ show i)
      notes' = force (LazyText.fromChunks (map Text.pack ["no", "té", show (i `mod` 4)]))
  evaluate $
    quantity' `seq` initial' `seq` total' `seq` title' `seq` notes' `seq`
      Item
        { serial = i
        , raw = unboxed
        , quantity = quantity'
        , offset = fromIntegral (i - 50)
        , checksum = maxBound - fromIntegral i
        , price = fromIntegral i / 10
        , weight = fromIntegral i / 10
        , grade = toEnum (fromEnum 'A' + i `mod` 5)
        , initial = initial'
        , total = total'
        , title = title'
        , sku = Text.pack ("sku-é" ++ show i ++ ";")
        , barcode = Bytes.pack (replicate (if i > 97 then 600 else 0) '|' ++ "bar" ++ show i ++ ";")
        , notes = notes'
        , state = if i `mod` 4 == 0 then Closed else Open
        , discount = if i <= 30 then Just $! fromIntegral i else Nothing
        , owner = reference
        , pending = digitCount i
        }
{-# NOINLINE makeItem #-}

digitCount :: Int -> Int
digitCount = length . show
{-# NOINLINE digitCount #-}

-- | 0, which the compiler cannot know.
zero :: Int -> Int
zero = min 0
{-# NOINLINE zero #-}

makePadded :: Int -> IO Padded
makePadded i = evaluate (Padded (fromIntegral (80 + i `mod` 2)) 'x' (fromIntegral (zero i)))
{-# NOINLINE makePadded #-}

makeChoice :: Int -> IO Choice
makeChoice i =
  evaluate (Choice (if even i then Nothing else Just $! fromIntegral (7 + zero i)) 1)
{-# NOINLINE makeChoice #-}

-- | The slice has the same contents for any `i`; its offset and the rest of its buffer differ.
slicedText :: Int -> String -> Text.Text
slicedText i text = dropText (length (show i)) (Text.pack (show i ++ text))

dropText :: Int -> Text.Text -> Text.Text
dropText = Text.drop
{-# NOINLINE dropText #-}

makeLabel :: Int -> IO Label
makeLabel i =
  evaluate . Label (slicedText i "same text") . Bytes.drop (length (show i)) $
    Bytes.pack (show i ++ replicate 700 'b')
{-# NOINLINE makeLabel #-}

makeNumbered :: Int -> IO Numbered
makeNumbered i = evaluate (Numbered i (slicedText i "same name"))
{-# NOINLINE makeNumbered #-}

#ifdef VERSION_vector
data Series = Series
  { unpacked :: {-# UNPACK #-} !(Unboxed.Vector Double)
  , lazy :: Unboxed.Vector Word16
  , storable :: {-# UNPACK #-} !(Storable.Vector Int32)
  , boxed :: {-# UNPACK #-} !(Boxed.Vector Int)
  }

-- | The slices are equal for any `i`, except that the last element of `boxed` alternates.
makeSeries :: Int -> IO Series
makeSeries i = do
  let elements :: Num a => [a] -> [a]
      elements rest = replicate i (fromIntegral i) ++ rest
  doubles <- evaluate (Unboxed.fromList (elements [1.5, 2.5]))
  shorts <- evaluate (Unboxed.fromList (elements [1, 2, 3])) >>= evaluate . Unboxed.drop i
  ints <- evaluate (Storable.fromList (elements [4, 5]))
  values <- evaluate (force (Boxed.fromList (elements (replicate 100 1000 ++ [i `mod` 2]))))
  evaluate (Series (Unboxed.drop i doubles) shorts (Storable.drop i ints) (Boxed.drop i values))
{-# NOINLINE makeSeries #-}
#endif

makeHolder :: Int -> IO Holder
makeHolder i = evaluate (force [1000 * i + k | k <- [1 .. 100 * i]]) >>= evaluate . Holder
{-# NOINLINE makeHolder #-}

share :: String -> Int -> (Int -> IO a) -> IO ()
share name count make = do
  pointer <- mapM make [1 .. count] >>= newStablePtr
  putStrLn (name ++ " sp:" ++ show (toInteger (ptrToWordPtr (castStablePtrToPtr pointer))))
{-# NOINLINE share #-}

main :: IO ()
main = do
  -- Leaves stale bytes in the nursery, which then end up in padding.
  void (evaluate (length (show (product [1 .. 20000 :: Integer]))))
  share "items" 100 makeItem
  share "padded" 1000 makePadded
  share "choices" 1000 makeChoice
  share "labels" 20 makeLabel
  share "numbered" 30 makeNumbered
#ifdef VERSION_vector
  share "series" 10 makeSeries
#endif
  share "holders" 5 makeHolder
  performMajorGC
  putStrLn "ready"
  hFlush stdout
  void isEOF
