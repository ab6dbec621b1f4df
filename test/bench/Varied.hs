{-# LANGUAGE BangPatterns #-}

-- | A heap like a service's, with many kinds of structure that point into each other.
module Varied (varied) where

import Control.Concurrent
import Control.Concurrent.STM
import Control.Exception (evaluate)
import Control.Monad
import Data.Array (Array, listArray, (!))
import Data.Bits (shiftR, xor)
import qualified Data.ByteString.Char8 as Bytes
import Data.IORef
import qualified Data.IntMap.Strict as IntMap
import Data.List (foldl')
import qualified Data.Map.Strict as Map
import qualified Data.Sequence as Seq
import qualified Data.Set as Set
import qualified Data.Text as Text
import Foreign.StablePtr (newStablePtr)

data User = User
  { name :: !Text.Text,
    token :: !Bytes.ByteString,
    groups :: !(Set.Set Int),
    friends :: !(IORef [User]),
    score :: Integer,
    greet :: Int -> Text.Text
  }

data Event = Joined !User | Wrote !User !Text.Text | Paid !User !Integer | Met !User !User

data Service = Service !(IntMap.IntMap User) !(Seq.Seq Event) !(Map.Map Text.Text (TVar [Event]))

scatter :: Int -> Int -> Int
scatter bound seed = let x = seed * 6364136223846793005 in abs (x `xor` (x `shiftR` 29)) `mod` bound

newUser :: Bytes.ByteString -> Int -> IO User
newUser buffer i = do
  known <- newIORef []
  let !label = Text.pack ("user " ++ show (i `div` 2))
      slice = Bytes.take 16 (Bytes.drop (scatter 4000 i) buffer)
      member = Set.fromList [1000 + scatter 5000 (i + k) | k <- [0 .. i `mod` 5]]
  evaluate (User label slice member known (product [1 .. toInteger (i `mod` 40)]) (`Text.replicate` label))

event :: Array Int User -> Int -> Event
event users i = case i `mod` 4 of
  0 -> Joined (pick i)
  1 -> Wrote (pick i) (Text.pack (show (scatter 100000 i)))
  2 -> Paid (pick i) (toInteger i ^ (5 :: Int))
  _ -> Met (pick i) (pick (i + 1))
  where
    pick seed = users ! scatter (length users) seed

-- | Waits with a stack of some depth.
descend :: MVar () -> Int -> IO Int
descend gate 0 = 0 <$ readMVar gate
descend gate depth = descend gate (depth - 1) >>= \below -> pure $! below + depth

-- | Builds about so many closures, and keeps them in a stable pointer.
varied :: Int -> IO ()
varied closures = do
  let count = max 100 (closures `div` 30)
  everyone <- fmap concat . forM [0, 100 .. count - 1] $ \first ->
    mapM (newUser (Bytes.replicate 4096 (toEnum (65 + first `mod` 23)))) [first .. first + 99]
  let users = listArray (0, length everyone - 1) everyone
  forM_ (zip [0 ..] everyone) $ \(i, user) -> do
    writeIORef (friends user) =<< forM [1 .. 3] (\k -> evaluate (users ! scatter (length users) (3 * i + k)))
    when (i `mod` 200 == 0) (void (mkWeakIORef (friends user) (print (score user, token user))))
  topics <- forM [0 .. count `div` 20] $ \topic -> do
    recent <- newTVarIO =<< mapM (evaluate . event users) [10 * topic .. 10 * topic + 9]
    pure (Text.pack ("topic " ++ show topic), recent)
  let history = foldl' (\past i -> (past Seq.|>) $! event users i) Seq.empty [1 .. 2 * count]
  _ <- newStablePtr $! Service (IntMap.fromList (zip [0, 7 ..] everyone)) history (Map.fromList topics)
  gate <- newEmptyMVar
  _ <- newStablePtr gate
  forM_ (take (count `div` 100) everyone) $ \user -> do
    _ <- forkIO (descend gate (Set.size (groups user) * 10) >>= print . (,) (name user) . greet user)
    yield
